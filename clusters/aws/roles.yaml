# The instance profiles that aws-spot.yaml names. Create them once per account:
#   aws cloudformation deploy --template-file clusters/aws/roles.yaml --stack-name shiftlab \
#     --capabilities CAPABILITY_NAMED_IAM --parameter-overrides Bucket=BUCKET
AWSTemplateFormatVersion: "2010-09-09"
Parameters:
  Bucket: {Type: String, Description: The bucket that holds the results.}

Resources:
  Results:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ["s3:ListBucket", "s3:GetBucketLocation"]
            Resource: {"Fn::Sub": "arn:aws:s3:::${Bucket}"}
          - Effect: Allow
            Action: ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
            Resource: {"Fn::Sub": "arn:aws:s3:::${Bucket}/*"}

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: [{Ref: Results}]
  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: shiftlab-worker, Roles: [{Ref: WorkerRole}]}

  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: [{Ref: Results}, "arn:aws:iam::aws:policy/AmazonEC2FullAccess"]
      Policies:
        # Ray's default role for the head lacks this, and so cannot start a worker that has a profile.
        - PolicyName: start-workers
          PolicyDocument:
            Version: "2012-10-17"
            Statement: [{Effect: Allow, Action: "iam:PassRole", Resource: {"Fn::GetAtt": [WorkerRole, Arn]}}]
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: shiftlab-head, Roles: [{Ref: HeadRole}]}
